// Finds where the distance transform put the parts of the newest hits. A thread does one hit, and a layer is one part.
// Variant 1 also writes the part's value at each of its places, after the placement.

#include "grid"
#include "hits"
#include "responses"

@group(0) @binding(0) var<uniform> tasks: array<ScanTask, {{ max_tasks }}>;
@group(0) @binding(1) var<uniform> chunk: ChunkParameters;
@group(0) @binding(2) var<uniform> components: array<ComponentEntry, {{ CHUNK_COMPONENTS }}>;
@group(0) @binding(3) var<uniform> parts: array<PartEntry, {{ CHUNK_PARTS }}>;
@group(0) @binding(4) var<storage> responses: array<f32>;
@group(0) @binding(5) var<storage, read_write> hits: HitList;

const SIDE = 2 * REACH + 1;

// The best place for a part, as row * 9 + column of the 9x9 cells around its anchor.
fn placement(plane: Plane, part: PartEntry, root: vec2i, output: u32) -> u32 {
    var best = IMPOSSIBLE;
    var best_index = REACH * SIDE + REACH;
    for (var x = 0; x < SIDE; x++) {
        for (var y = 0; y < SIDE; y++) {
            let offset = REACH - vec2i(x, y);
            let at = 2 * root + part.anchor - offset;
            let value = response(plane, part.first_patch, part.size, at)
                - deformation_cost(part.deformation.xy, f32(offset.x))
                - deformation_cost(part.deformation.zw, f32(offset.y));
            let legal = within(at, -chunk.padding, last_position(plane, part.size));
#if variant
            hits.words[output + u32(1 + y * SIDE + x)] = bitcast<u32>(select(IMPOSSIBLE, value, legal));
#endif
            if legal && value > best {
                best = value;
                best_index = y * SIDE + x;
            }
        }
    }
    return u32(best_index);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = thread_index(thread);
    if index >= min(atomicLoad(&hits.count), hits.capacity) {
        return;
    }
    let first = index * hits.stride;
    if hits.words[first + HIT_RUN] != chunk.run {
        return;
    }
    let component = components[hits.words[first + HIT_COMPONENT]];
    let part = component.first_part + i32(thread.group.z);
    if part < component.end_part {
        let root = vec2i(vec2u(hits.words[first + HIT_X], hits.words[first + HIT_Y]));
        let plane = tasks[hits.words[first + HIT_TASK]].parts;
        let output = first + HIT_PARTS + thread.group.z * u32(1 + {{ variant }} * SIDE * SIDE);
        hits.words[output] = placement(plane, parts[part], root, output);
    }
}
