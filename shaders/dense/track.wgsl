// Pyramidal Lucas-Kanade: finds where a window of one frame is in the next. A thread does one attempt.
// Positions are continuous: the first pixel's centre is (0.5, 0.5). The windows' mean brightness is free.

#include "grid"

@group(0) @binding(0) var<uniform> levels: array<GreyLevel, {{ GREY_LEVELS }}>;
@group(0) @binding(1) var<storage> before: array<f32>;
@group(0) @binding(2) var<storage> after: array<f32>;
@group(0) @binding(3) var<storage, read_write> attempts: array<Attempt>;

const SIDE = 9;
const PIXELS = SIDE * SIDE;
const STEPS = 8;

#for frame in ["before", "after"]
fn sample_{{ frame }}(level: GreyLevel, at: vec2f) -> f32 {
    let inside = clamp(at - 0.5, vec2f(0.0), vec2f(level.size) - 1.001);
    let share = fract(inside);
    let top = level.first + i32(inside.y) * level.size.x + i32(inside.x);
    let bottom = top + level.size.x;
    return mix(mix({{ frame }}[top], {{ frame }}[top + 1], share.x), mix({{ frame }}[bottom], {{ frame }}[bottom + 1], share.x), share.y);
}
#endfor

fn offset(pixel: i32) -> vec2f {
    return vec2f(vec2i(pixel % SIDE, pixel / SIDE) - SIDE / 2);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = thread_index(thread);
    if index >= arrayLength(&attempts) {
        return;
    }
    var attempt = attempts[index];
    for (var depth = attempt.coarsest; depth >= 0; depth--) {
        let level = levels[depth];
        let scale = exp2(f32(-depth));
        // The slope and the brightness of each pixel.
        var window: array<vec3f, PIXELS>;
        var mean = vec3f(0.0);
        for (var pixel = 0; pixel < PIXELS; pixel++) {
            let at = attempt.start * scale + offset(pixel);
            let around = vec4f(
                {% for x, y in [(0.7, 0.7), (0.7, -0.7), (-0.7, 0.7), (-0.7, -0.7)] %}sample_before(level, at + vec2f({{ x }}, {{ y }})), {% endfor %}
            );
            let slope = vec2f(around.x + around.y - around.z - around.w, around.x + around.z - around.y - around.w) / 2.4;
            window[pixel] = vec3f(slope, sample_before(level, at));
            mean += window[pixel] / f32(PIXELS);
        }
        var tensor = vec4f(1.0, 0.0, 1.0, 1.0);
        for (var pixel = 0; pixel < PIXELS; pixel++) {
            window[pixel] -= mean;
            tensor += window[pixel].xxyz * window[pixel].xyyz;
        }
        let inverse = mat2x2f(tensor.z, -tensor.y, -tensor.y, tensor.x) * (1.0 / (tensor.x * tensor.z - tensor.y * tensor.y));
        for (var step = 0; step < STEPS; step++) {
            var pull = vec2f(0.0);
            // Of the new window: its sum, its sum of squares, and its product with the old one.
            var sums = vec3f(0.0);
            for (var pixel = 0; pixel < PIXELS; pixel++) {
                let old = window[pixel];
                let value = sample_after(level, attempt.end * scale + offset(pixel)) - mean.z;
                pull += old.xy * (old.z - value);
                sums += value * vec3f(1.0, value, old.z);
            }
            attempt.likeness = sums.z * inverseSqrt(tensor.w * (1.0 + sums.y - sums.x * sums.x / f32(PIXELS)));
            let shift = clamp(inverse * pull, vec2f(-2.0), vec2f(2.0));
            attempt.end += shift / scale;
            if dot(shift, shift) < 0.002 {
                break;
            }
        }
    }
    attempts[index] = attempt;
}
