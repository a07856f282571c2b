// Finds the windows that answer a query. A thread does one root position, and a layer is one query.
// Variant 0 only records each query's best value. Variant 1 lists the hits.

alias Task = ScanTask;
#include "tasks"
#include "hits"

@group(0) @binding(2) var<uniform> chunk: ChunkParameters;
@group(0) @binding(3) var<uniform> components: array<ComponentEntry, {{ CHUNK_COMPONENTS }}>;
@group(0) @binding(4) var<storage> queries: array<QueryEntry>;
// The queries' offsets for each component, and their boxes to avoid, each followed by its largest overlap.
@group(0) @binding(5) var<storage> numbers: array<f32>;
@group(0) @binding(6) var<storage> scores: array<f32>;
// For each query, in the form that `ordered` gives.
@group(0) @binding(7) var<storage, read_write> best_values: array<atomic<u32>>;
#if variant
@group(0) @binding(8) var<storage, read_write> hits: HitList;
#endif

const IMPOSSIBLE = -1e30;

// Maps floats to integers in the same order. All of them are above 0.
fn ordered(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits | 0x80000000u, ~bits, (bits >> 31u) == 1u);
}

fn area(box: vec4f) -> f32 {
    let size = max(box.zw - box.xy, vec2f(0.0));
    return size.x * size.y;
}

fn intersection(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(max(a.xy, b.xy), min(a.zw, b.zw));
}

fn iou(a: vec4f, b: vec4f) -> f32 {
    let common_area = area(intersection(a, b));
    return common_area / max(area(a) + area(b) - common_area, 1e-6);
}

// What the query adds to a window's score.
fn adjustment(query: QueryEntry, component: i32, unclipped: vec4f) -> f32 {
    let offset = numbers[query.first_offset + chunk.first_component + component];
    let window = intersection(unclipped, query.frame);
    let overlap = iou(window, query.object);
    var allowed = overlap >= query.min_overlap && area(window) >= query.min_visible * area(unclipped);
    for (var n = query.first_avoided; n < query.end_avoided; n += 5) {
        allowed &= iou(window, vec4f(numbers[n], numbers[n + 1], numbers[n + 2], numbers[n + 3])) <= numbers[n + 4];
    }
    return select(IMPOSSIBLE, offset + query.overlap_weight * overlap, allowed);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let query_index = chunk.first_query + thread.group.z;
    let query = queries[query_index];
    let local = block_corner(job.thread, task.size.x, vec2i(1));
    if local.y >= task.size.y {
        return;
    }
    let at = task.origin + local;
    let margin = {{ "query.margin" if variant else "0.0" }};
    let best_so_far = atomicLoad(&best_values[query_index]);
    var best = IMPOSSIBLE;
    var best_score = IMPOSSIBLE;
    var best_component = 0;
    for (var c = 0; c < chunk.components; c++) {
        let index = c * chunk.positions + task.first_position + job.thread;
        let score = scores[index];
        // Most windows are too poor for any adjustment to matter.
        let ceiling = score + query.most_gain;
        var value = select(IMPOSSIBLE, score, ceiling > query.threshold && ordered(ceiling + margin) >= best_so_far);
        if query.peaks_only != 0u && value > IMPOSSIBLE {
            let steps = vec2i(1, task.size.x);
            let before = index - select(vec2i(0), steps, local > vec2i(0));
            let after = index + select(vec2i(0), steps, local + 1 < task.size);
            let around = max(max(scores[before.x], scores[before.y]), max(scores[after.x], scores[after.y]));
            value = select(value, IMPOSSIBLE, around > score);
        }
        if query.adjusts != 0u && value > IMPOSSIBLE {
            value += adjustment(query, c, vec4f(vec4i(at, at + components[c].size)) * task.cell_pixels);
        }
        if value > best {
            best = value;
            best_score = score;
            best_component = c;
        }
        if query.each_component == 0u && c + 1 < chunk.components {
            continue;
        }
        if best > query.threshold {
#if variant
            if ordered(best + margin) >= best_so_far {
                let hit = atomicAdd(&hits.count, 1u);
                if hit < hits.capacity {
                    let first = hit * hits.stride;
                    hits.words[first + HIT_RUN] = chunk.run;
                    hits.words[first + HIT_TASK] = job.task;
                    hits.words[first + HIT_QUERY] = thread.group.z;
                    hits.words[first + HIT_COMPONENT] = u32(best_component);
                    hits.words[first + HIT_X] = u32(at.x);
                    hits.words[first + HIT_Y] = u32(at.y);
                    hits.words[first + HIT_SCORE] = bitcast<u32>(best_score);
                    hits.words[first + HIT_VALUE] = bitcast<u32>(best);
                }
            }
#else
            if ordered(best) > best_so_far {
                atomicMax(&best_values[query_index], ordered(best));
            }
#endif
        }
        best = IMPOSSIBLE;
    }
}
