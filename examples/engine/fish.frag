#version 450

layout(location = 0) in vec2 point;
layout(location = 1) in vec3 colour;
layout(location = 2) in float stroke;

layout(location = 0) out vec4 light;

void main() {
  float behind = (1 - point.x) / 2;
  float spine = 0.35 * behind * behind * sin(stroke - 4 * behind);
  float body = 1.35 * sqrt(max(behind, 0)) * (1 - behind / 0.85);
  float fin = 2.2 * (behind - 0.75);
  float depth = max(body, fin) - abs(point.y - spine);
  float cover = smoothstep(-0.07, 0.07, depth) * (1 - smoothstep(0.9, 1.0, behind));
  light = vec4(cover * (colour * (1 - 0.4 * behind) + 1.6 * depth * depth), 1);
}
