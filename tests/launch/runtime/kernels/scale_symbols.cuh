#pragma once

namespace table {
__constant__ int weights[4];
}
__constant__ int bias;
