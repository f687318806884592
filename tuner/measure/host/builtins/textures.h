// Texture and surface objects. The device does the addressing and filtering.
#pragma once

#include "language.h"

using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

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

inline void* surface_address(cudaSurfaceObject_t surface, int x, int y, int z, int size,
                             cudaSurfaceBoundaryMode mode) {
  const auto* sampler = reinterpret_cast<const Sampler*>(surface);
  void* found = sampler->address(sampler, x, y, z, size, mode == cudaBoundaryModeClamp);
  if ((found == nullptr && mode == cudaBoundaryModeTrap) || x % size != 0) __trap();
  return found;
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
  return varitune_host::from_texel<T>(sampler->sample(sampler, x, 0, 0, 1));
}
template <typename T>
inline T tex2D(cudaTextureObject_t texture, float x, float y) {
  const auto* sampler = reinterpret_cast<const varitune_host::Sampler*>(texture);
  return varitune_host::from_texel<T>(sampler->sample(sampler, x, y, 0, 2));
}
template <typename T>
inline T tex3D(cudaTextureObject_t texture, float x, float y, float z) {
  const auto* sampler = reinterpret_cast<const varitune_host::Sampler*>(texture);
  return varitune_host::from_texel<T>(sampler->sample(sampler, x, y, z, 3));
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
template <typename T>
inline void tex3D(T* to, cudaTextureObject_t texture, float x, float y, float z) {
  *to = tex3D<T>(texture, x, y, z);
}

// clang-format off
#define VARITUNE_SURFACE(name, y_or_0, z_or_0, ...)                                               \
  template <typename T>                                                                           \
  inline void name##read(T* to, cudaSurfaceObject_t surface, __VA_ARGS__,                         \
                         cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                   \
    const void* from = varitune_host::surface_address(surface, x, y_or_0, z_or_0, sizeof(T), mode); \
    from ? __builtin_memcpy(to, from, sizeof(T)) : __builtin_memset(to, 0, sizeof(T));            \
  }                                                                                               \
  template <typename T>                                                                           \
  inline T name##read(cudaSurfaceObject_t surface, __VA_ARGS__,                                   \
                      cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                      \
    T value;                                                                                      \
    return surf3Dread(&value, surface, x, y_or_0, z_or_0, mode), value;                           \
  }                                                                                               \
  template <typename T>                                                                           \
  inline void name##write(T value, cudaSurfaceObject_t surface, __VA_ARGS__,                      \
                          cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                  \
    if (void* to = varitune_host::surface_address(surface, x, y_or_0, z_or_0, sizeof(T), mode))   \
      __builtin_memcpy(to, &value, sizeof(T));                                                    \
  }
VARITUNE_SURFACE(surf3D, y, z, int x, int y, int z)
VARITUNE_SURFACE(surf2D, y, 0, int x, int y)
VARITUNE_SURFACE(surf1D, 0, 0, int x)
#undef VARITUNE_SURFACE
// clang-format on
