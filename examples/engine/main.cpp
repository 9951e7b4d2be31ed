// A small game that embeds kiln twice: on its job system to steer fish, and on its Vulkan device to filter the frame.
#include <getopt.h>

#include <cstdio>
#include <optional>

#include "display.h"
#include "filter.h"

namespace {

constexpr const char* kUsage = R"(Usage: engine [OPTION...]
  --frames N          stop after N frames
  --budget N          steer for N microseconds in each frame (default: 500)
  --screenshot FILE   write the last frame as a BMP file
Click to move the edge of the filter.
)";

struct Options {
  int frames = INT32_MAX;
  int budget = 500;
  std::string screenshot;
};

std::optional<Options> parse(int argc, char** argv) {
  const option known[] = {
      {"frames", 1, nullptr, 'f'}, {"budget", 1, nullptr, 'b'}, {"screenshot", 1, nullptr, 's'}, {}};
  Options options;
  for (int found; (found = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
    switch (found) {
      case 'f': options.frames = SDL_atoi(optarg); break;
      case 'b': options.budget = SDL_atoi(optarg); break;
      case 's': options.screenshot = optarg; break;
      default: return std::nullopt;
    }
  }
  if (optind < argc || options.frames <= 0 || options.budget <= 0) return std::nullopt;
  return options;
}

struct Controls {
  bool quit = false;
  int32_t split = Scene::kWidth / 3;  // the filter starts at this column

  void poll() {
    for (SDL_Event event; SDL_PollEvent(&event);) {
      quit |= event.type == SDL_QUIT || (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE);
      if (event.type == SDL_MOUSEBUTTONDOWN) split = std::clamp(event.button.x, 0, Scene::kWidth - 1);
    }
  }
};

void play(SDL_Window* window, const Options& options) {
  Jobs jobs(std::min(SDL_GetCPUCount(), 4));
  Crowd crowd(jobs);
  Gpu gpu(window);
  const Scene scene(gpu);
  const Filter filter(gpu);
  Display display(gpu);  // last, so that its frames finish before what they use goes

  int frame = 0;
  for (Controls controls; frame < options.frames && !controls.quit; ++frame) {
    controls.poll();
    crowd.think(std::chrono::microseconds(options.budget));
    crowd.move(1.0F / 60);

    VkCommandBuffer commands = display.begin_frame();
    scene.draw(commands, crowd.fish());
    filter.apply(commands, scene, controls.split);
    display.end_frame(scene);
  }
  if (!options.screenshot.empty()) display.save(scene, options.screenshot.c_str());
  std::printf("%d frames, %d decisions\n", frame, crowd.decisions());
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<Options> options = parse(argc, argv);
  if (!options) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  try {
    if (kiln_library_open(&loaded::library, nullptr) != KILN_OK) throw std::runtime_error(loaded::library.problem);
    check_sdl(SDL_Init(SDL_INIT_VIDEO) == 0);
    SDL_Window* window = SDL_CreateWindow("kiln", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, Scene::kWidth,
                                          Scene::kHeight, SDL_WINDOW_VULKAN);
    check_sdl(window != nullptr);
    play(window, *options);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "engine: %s\n", failure.what());
    return 1;
  }
  SDL_Quit();
  kiln_library_close(&loaded::library);
}
