// Empties the depth buffer. A thread does sixteen samples.

#include "grid"

@group(0) @binding(0) var<storage, read_write> samples: array<vec4u>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    for (var i = 0u; i < 4u; i++) {
        let index = (4u * group_index(thread) + i) * LANES + thread.lane;
        if index < arrayLength(&samples) {
            samples[index] = vec4u(0u);
        }
    }
}
