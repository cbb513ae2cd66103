// Kept for code that includes Vector3 by this name.
#pragma once

#include "host/io/vector3.h"
