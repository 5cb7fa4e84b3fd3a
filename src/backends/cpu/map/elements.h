/* Which types the plain kernels take. */
#ifndef TW_BACKENDS_CPU_MAP_ELEMENTS_H
#define TW_BACKENDS_CPU_MAP_ELEMENTS_H

#include "kernels/elements.h"
#include "twite.h"

/* Gives TW_ELEMENTS for a type that they lack. */
static inline tw_element tw_element_of(twite_type type) {
  switch (type) {
    case TWITE_BOOL: return TW_ELEMENT_BOOL;
    case TWITE_INT8: return TW_ELEMENT_INT8;
    case TWITE_UINT8: return TW_ELEMENT_UINT8;
    case TWITE_INT16: return TW_ELEMENT_INT16;
    case TWITE_UINT16: return TW_ELEMENT_UINT16;
    case TWITE_INT32: return TW_ELEMENT_INT32;
    case TWITE_UINT32: return TW_ELEMENT_UINT32;
    case TWITE_INT64: return TW_ELEMENT_INT64;
    case TWITE_FLOAT32: return TW_ELEMENT_FLOAT32;
    case TWITE_FLOAT64: return TW_ELEMENT_FLOAT64;
    default: return TW_ELEMENTS;
  }
}

#endif
