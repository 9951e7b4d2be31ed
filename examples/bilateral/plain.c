#include "plain.h"

#include <math.h>

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

void bilateral(const float* restrict image, float* restrict result, int height, int width, float sigma_space,
               float sigma_range) {
  const float space = -0.5f / (sigma_space * sigma_space);
  const float range = -0.5f / (sigma_range * sigma_range);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      float total = 0;
      float weights = 0;
      for (int dy = -kRadius; dy <= kRadius; ++dy) {
        for (int dx = -kRadius; dx <= kRadius; ++dx) {
          const float neighbour = image[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
          const float contrast = neighbour - image[y * width + x];
          const float weight = expf((float)(dy * dy + dx * dx) * space + contrast * contrast * range);
          total += weight * neighbour;
          weights += weight;
        }
      }
      result[y * width + x] = total / weights;
    }
  }
}
