// Texture objects. The device does the addressing and filtering.
#pragma once

#include "language.h"

using cudaTextureObject_t = unsigned long long;

namespace varitune_host {

template <typename T>
VARITUNE_INLINE T from_texel(const Texel& texel) {
  if constexpr (__is_class(T)) {
    using Channel = decltype(T::x);
    struct {
      Channel channels[4];
    } narrow;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) narrow.channels[i] = bits<Channel>(texel.channels[i]);
    return bits<T>(narrow);
  } else {
    static_assert(sizeof(T) <= 4, "a texture's channels have at most 32 bits");
    return bits<T>(texel.channels[0]);
  }
}

}  // namespace varitune_host

template <typename T>
inline T tex1Dfetch(cudaTextureObject_t texture, int index) {
  const auto* sampler = reinterpret_cast<const varitune_host::Sampler*>(texture);
  return varitune_host::from_texel<T>(sampler->fetch(sampler, index));
}
template <typename T>
inline T tex1D(cudaTextureObject_t texture, float x) {
  const auto* sampler = reinterpret_cast<const varitune_host::Sampler*>(texture);
  return varitune_host::from_texel<T>(sampler->sample(sampler, x, 0, false));
}
template <typename T>
inline T tex2D(cudaTextureObject_t texture, float x, float y) {
  const auto* sampler = reinterpret_cast<const varitune_host::Sampler*>(texture);
  return varitune_host::from_texel<T>(sampler->sample(sampler, x, y, true));
}

template <typename T>
inline void tex1Dfetch(T* to, cudaTextureObject_t texture, int index) {
  *to = tex1Dfetch<T>(texture, index);
}
template <typename T>
inline void tex1D(T* to, cudaTextureObject_t texture, float x) {
  *to = tex1D<T>(texture, x);
}
template <typename T>
inline void tex2D(T* to, cudaTextureObject_t texture, float x, float y) {
  *to = tex2D<T>(texture, x, y);
}
