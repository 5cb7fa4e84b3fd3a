/* twite has no asynchronous interface, but the declarations of operators name this type. */
#ifndef TWITE_TFLITE_ASYNC_TYPES_H
#define TWITE_TFLITE_ASYNC_TYPES_H

typedef struct TfLiteAsyncKernel TfLiteAsyncKernel;

#endif
