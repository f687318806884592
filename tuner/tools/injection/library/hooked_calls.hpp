// The calls that pass through the audit library's hooks, in the form that CUPTI gives them.
#pragma once

#include <cupti.h>

namespace varitune::injection {

using OnCall = void (*)(CUpti_CallbackId, const CUpti_CallbackData&);

/// Has it called before and after each watched call. False where the hooks do not see them.
/// Where they later cease to, `otherwise` is called once, and has to find another way.
bool watch_through_hooks(OnCall on_call, void (*otherwise)());

}  // namespace varitune::injection
