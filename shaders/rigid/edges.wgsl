// Gives each pixel its tone, its likeness to the object's colours and its gradient. A thread does a column of pixels.
// The gradient is the main axis of Di Zenzo's tensor, from Sobel's filters on red, green and blue.

alias Task = PixelLevel;
#include "tasks"
#include "pair"
#include "pixels"

@group(0) @binding(2) var<storage> colours: array<u32>;
// A byte for each colour.
@group(0) @binding(3) var<storage> likeness: array<u32>;
@group(0) @binding(4) var<storage, read_write> pixels: array<Pair>;

// Three pixels side by side.
struct Row {
    middle: vec3f,
    slope: vec3f,
    mean: vec3f,
}

fn read_row(level: PixelLevel, x: i32, y: i32) -> Row {
    let first = level.first + clamp(y, 0, level.size.y - 1) * level.size.x;
#for name, dx in [("left", -1), ("middle", 0), ("right", 1)]
    let {{ name }} = bytes(colours[first + clamp(x + {{ dx }}, 0, level.size.x - 1)]).rgb;
#endfor
    return Row(middle, 0.5 * (right - left), 0.25 * (left + right) + 0.5 * middle);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let level = tasks[job.task];
    let at = block_corner(job.thread, level.size.x, vec2i(1, {{ COLUMN }}));
    var above = read_row(level, at.x, at.y - 1);
    var here = read_row(level, at.x, at.y);
    for (var y = at.y; y < min(at.y + {{ COLUMN }}, level.size.y); y++) {
        let below = read_row(level, at.x, y + 1);
        let across = 0.25 * (above.slope + below.slope) + 0.5 * here.slope;
        let down = 0.5 * (below.mean - above.mean);
        let turn = vec2f(dot(across, across) - dot(down, down), 2.0 * dot(across, down)) / 3.0;
        let energy = max(length(turn), 1e-6);

        let step = floor(here.middle * ({{ COLOUR_STEPS }}.0 / 256.0));
        let entry = nearest(step.r + {{ COLOUR_STEPS }}.0 * (step.g + {{ COLOUR_STEPS }}.0 * step.b));
        let own = f32(i32((likeness[entry / 4u] >> (8u * (entry % 4u))) & 255u)) / 255.0;
        pixels[level.first + y * level.size.x + at.x] = pack_pixel(Pixel(tone(here.middle), own, turn / energy, sqrt(energy)));
        above = here;
        here = below;
    }
}
