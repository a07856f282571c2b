// Pyramidal Lucas-Kanade: finds where a window of one frame is in the next. A team of threads does one attempt,
// and each keeps one row of its window in registers.
// Positions are continuous: the first pixel's centre is (0.5, 0.5). The windows' mean brightness is free.

#set lanes = 9 * TEAMS
#include "grid"

@group(0) @binding(0) var<uniform> levels: array<GreyLevel, {{ GREY_LEVELS }}>;
@group(0) @binding(1) var<storage> before: array<f32>;
@group(0) @binding(2) var<storage> after: array<f32>;
@group(0) @binding(3) var<storage, read_write> attempts: array<Attempt>;

const SIDE = 9;
const PIXELS = f32(SIDE * SIDE);
const TEAMS = {{ TEAMS }}u;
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

// The slope and the brightness.
fn old_pixel(level: GreyLevel, at: vec2f) -> vec3f {
    let around = vec4f(
        {% for x, y in [(0.7, 0.7), (0.7, -0.7), (-0.7, 0.7), (-0.7, -0.7)] %}sample_before(level, at + vec2f({{ x }}, {{ y }})), {% endfor %}
    );
    let slope = vec2f(around.x + around.y - around.z - around.w, around.x + around.z - around.y - around.w) / 2.4;
    return vec3f(slope, sample_before(level, at));
}

var<workgroup> row_sums: array<vec4f, LANES>;

// The sum over a team's rows, where it is wanted. The whole workgroup calls this together.
fn window_sum(lane: u32, own: vec4f, is_wanted: bool) -> vec4f {
    workgroupBarrier();
    row_sums[lane] = own;
    workgroupBarrier();
    var sum = vec4f(0.0);
    if is_wanted {
        sum = {% for row in range(9) %}{{ " + " if row else "" }}row_sums[lane % TEAMS + {{ row }}u * TEAMS]{% endfor %};
    }
    return sum;
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = group_index(thread) * TEAMS + thread.lane % TEAMS;
    let row = i32(thread.lane / TEAMS);
    var attempt = attempts[min(index, arrayLength(&attempts) - 1u)];
    let left = vec2f(vec2i(0, row) - SIDE / 2);
    for (var depth = {{ GREY_LEVELS - 1 }}; depth >= 0; depth--) {
        let level = levels[depth];
        let scale = exp2(f32(-depth));
        let is_searched = depth <= attempt.coarsest && index < arrayLength(&attempts);
        var window: array<vec3f, SIDE>;
        var own = vec4f(0.0);
        if is_searched {
#for x in range(9)
            window[{{ x }}] = old_pixel(level, attempt.start * scale + left + vec2f({{ x }}.0, 0.0));
            own += window[{{ x }}].xyzz;
#endfor
        }
        let mean = window_sum(thread.lane, own, is_searched).xyz / PIXELS;
        own = vec4f(0.0);
#for x in range(9)
        window[{{ x }}] -= mean;
        own += window[{{ x }}].xxyz * window[{{ x }}].xyyz;
#endfor
        let tensor = vec4f(1.0, 0.0, 1.0, 1.0) + window_sum(thread.lane, own, is_searched);
        let inverse = mat2x2f(tensor.z, -tensor.y, -tensor.y, tensor.x) * (1.0 / (tensor.x * tensor.z - tensor.y * tensor.y));
        // Of the new window's row: its sum, its sum of squares, and its product with the old one.
        var moments = vec3f(0.0);
        var is_moving = is_searched;
        for (var step = 0; step < STEPS; step++) {
            var pull = vec2f(0.0);
            if is_moving {
                moments = vec3f(0.0);
#for x in range(9)
                let value{{ x }} = sample_after(level, attempt.end * scale + left + vec2f({{ x }}.0, 0.0)) - mean.z;
                pull += window[{{ x }}].xy * (window[{{ x }}].z - value{{ x }});
                moments += value{{ x }} * vec3f(1.0, value{{ x }}, window[{{ x }}].z);
#endfor
            }
            let shift = clamp(inverse * window_sum(thread.lane, pull.xyxy, is_moving).xy, vec2f(-2.0), vec2f(2.0));
            attempt.end += shift / scale;
            is_moving &= dot(shift, shift) >= 0.002;
        }
        let sums = window_sum(thread.lane, moments.xyzz, depth == 0);
        attempt.likeness = sums.z * inverseSqrt(tensor.w * (1.0 + sums.y - sums.x * sums.x / PIXELS));
    }
    // Its team has read it before the barriers.
    if row == 0 && index < arrayLength(&attempts) {
        attempts[index] = attempt;
    }
}
