/* base.h: the pieces that nearly every file needs. */
#ifndef HL_BASE_H
#define HL_BASE_H

#include "base/arena.h"
#include "base/auto.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/loops.h"
#include "base/mem.h"
#include "base/str.h"

#endif
