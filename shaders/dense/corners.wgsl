// Finds the best corner in each block of pixels, by the smaller eigenvalue of the structure tensor.
// A thread does one block, and writes x, y and the strength.

#include "grid"

@group(0) @binding(0) var<uniform> level: GreyLevel;
@group(0) @binding(1) var<storage> grey: array<f32>;
@group(0) @binding(2) var<storage, read_write> corners: array<vec4f>;

const BLOCK = {{ CORNER_BLOCK }};
const BORDER = {{ BORDER }};

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let blocks = (level.size - 2 * BORDER) / BLOCK;
    let index = i32(thread_index(thread));
    if index >= blocks.x * blocks.y {
        return;
    }
    let first = BORDER + BLOCK * vec2i(index % blocks.x, index / blocks.x);
    var best = vec4f(0.0);
    for (var step = 0; step < BLOCK * BLOCK; step++) {
        let at = first + vec2i(step % BLOCK, step / BLOCK);
#for i in range(25)
        let p{{ i }} = grey[(at.y + {{ i // 5 - 2 }}) * level.size.x + at.x + {{ i % 5 - 2 }}];
#endfor
        var tensor = vec3f(0.0);
#for i in [6, 7, 8, 11, 12, 13, 16, 17, 18]
        let slope{{ i }} = 0.5 * vec2f(p{{ i + 1 }} - p{{ i - 1 }}, p{{ i + 5 }} - p{{ i - 5 }});
        tensor += slope{{ i }}.xxy * slope{{ i }}.xyy / 9.0;
#endfor
        let strength = 0.5 * (tensor.x + tensor.z - length(vec2f(tensor.x - tensor.z, 2.0 * tensor.y)));
        best = select(best, vec4f(vec2f(at) + 0.5, strength, 0.0), strength > best.z);
    }
    corners[index] = best;
}
