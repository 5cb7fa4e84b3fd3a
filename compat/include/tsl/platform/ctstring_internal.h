/* The one macro that TensorFlow Lite's examples take from here. */
#ifndef TWITE_TSL_PLATFORM_CTSTRING_INTERNAL_H
#define TWITE_TSL_PLATFORM_CTSTRING_INTERNAL_H

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define TF_le32toh(word) (word)
#else
#define TF_le32toh(word) __builtin_bswap32(word)
#endif

#endif
