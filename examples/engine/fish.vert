#version 450

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 velocity;
layout(location = 2) in float shoal;

layout(location = 0) out vec2 point;  // from -1 at the tail to 1 at the nose, and across
layout(location = 1) out vec3 colour;
layout(location = 2) out float stroke;

const float kAspect = 960.0 / 544.0;
const vec3 kColours[] = {vec3(0.10, 0.80, 1.00), vec3(1.00, 0.55, 0.12), vec3(0.95, 0.22, 0.75)};

void main() {
  float trait = fract(gl_InstanceIndex * 0.618034);
  vec2 ahead = normalize(velocity);
  vec2 aside = vec2(-ahead.y, ahead.x);
  point = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1;
  vec2 corner = position + mix(0.026, 0.05, trait * trait) * (point.x * ahead + 0.5 * point.y * aside);

  gl_Position = vec4(corner.x / kAspect, corner.y, 0, 1);
  colour = kColours[int(shoal)] * mix(0.55, 1.1, trait);
  stroke = gl_InstanceIndex + 25 * (position.x + 0.7 * position.y);
}
