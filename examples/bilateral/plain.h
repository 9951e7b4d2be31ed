#ifndef BILATERAL_PLAIN_H
#define BILATERAL_PLAIN_H

#ifdef __cplusplus
extern "C" {
#endif

enum { kRadius = 3 };

/* The filter as a loop in C. Beyond the border, the nearest pixel repeats. */
void bilateral(const float* image, float* result, int height, int width, float sigma_space, float sigma_range);

#ifdef __cplusplus
}
#endif

#endif
