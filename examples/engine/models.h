// The two networks. Their weights are formulas, so that the example needs no training and no files.
#pragma once

#include "library.h"

inline constexpr int kShoals = 3;

// What the steering network is told about one fish.
struct Senses {
  float position[2];
  float velocity[2];
  float distance_squared;  // from the centre
  float one;
  float shoal[kShoals];  // 1 for its own
  float towards_goal[2];
};
inline constexpr int64_t kSenses = sizeof(Senses) / sizeof(float);

// From float32[fish, kSenses] to each one's acceleration, float32[fish, 2].
kiln::Model make_steering(const kiln::Runtime& runtime, int64_t fish);

// From a frame, uint8[height, width, 4], to the same with a glow around what is bright.
kiln::Model make_glow(const kiln::Runtime& runtime, int64_t width, int64_t height);
