// Finds the windows that answer a query. A thread does one root position.
// Variant 0 only tallies their values. Variant 1 lists those that fit their quota, with their parts' placements.

alias Task = SelectTask;
#include "tasks"
#include "tallies"

@group(0) @binding(2) var<uniform> selection: SelectParameters;
@group(0) @binding(3) var<uniform> components: array<WindowEntry, {{ SECTION_COMPONENTS }}>;
@group(0) @binding(4) var<storage> queries: array<QueryEntry>;
// The queries' offsets for each component, and their boxes to avoid, each followed by its largest IoU and share.
@group(0) @binding(5) var<storage> numbers: array<f32>;
// The scores and then the placements (see `score.wgsl`).
@group(0) @binding(6) var<storage> maps: array<u32>;
@group(0) @binding(7) var<storage, read_write> list: array<atomic<u32>>;

const IMPOSSIBLE = -1e30;

struct Window {
    value: f32,
    score: f32,
    component: i32,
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
    let offset = numbers[query.first_offset + selection.first_component + component];
    let window = intersection(unclipped, query.frame);
    let overlap = iou(window, query.object);
    var allowed = overlap >= query.min_overlap && area(window) >= query.min_visible * area(unclipped);
    for (var n = query.first_avoided; n < query.end_avoided; n += 6) {
        let other = vec4f(numbers[n], numbers[n + 1], numbers[n + 2], numbers[n + 3]);
        allowed &= iou(window, other) <= numbers[n + 4];
        allowed &= area(intersection(window, other)) <= numbers[n + 5] * area(window);
    }
    return select(IMPOSSIBLE, offset + query.overlap_weight * overlap, allowed);
}

fn tally_of(task: Task) -> u32 {
    return selection.first_tally + task.tally * {{ TALLY_WORDS }}u;
}

fn score_at(index: i32) -> f32 {
    return bitcast<f32>(maps[index]);
}

// `local` is the position within the task, and `index` that of the score.
fn value_of(task: Task, query: QueryEntry, local: vec2i, index: i32, component: i32, score: f32) -> f32 {
    let size = components[component].size;
    let longer_side = f32(max(size.x, size.y)) * task.cell_pixels;
    var value = select(IMPOSSIBLE, score, longer_side >= query.min_size && longer_side <= query.max_size);
    if query.peaks_only != 0u {
        let steps = vec2i(1, task.stride);
        let before = index - select(vec2i(0), steps, local > vec2i(0));
        let after = index + select(vec2i(0), steps, local + 1 < task.size);
        let around = max(max(score_at(before.x), score_at(before.y)), max(score_at(after.x), score_at(after.y)));
        value = select(value, IMPOSSIBLE, around > score);
    }
    if query.adjusts != 0u && value > IMPOSSIBLE {
        let at = task.origin + local;
        value += adjustment(query, component, vec4f(vec4i(at, at + size)) * task.cell_pixels);
    }
    return value;
}

#if variant
fn scatter(at: vec2i, component: i32) -> u32 {
    let bits = u32(at.x) * 0x9e3779b9u + u32(at.y) * 0x85ebca6bu + u32(component) * 0xc2b2ae35u;
    return ((bits ^ (bits >> 15u)) * 0x2c1b3c6du) >> 8u;
}

// A hit is a `HitHeader`, and then a byte for each part.
fn add_hit(task: Task, at: vec2i, position: i32, window: Window) {
    let hit = atomicAdd(&list[0], 1u);
    if hit >= selection.capacity {
        return;
    }
    var word = 1u + hit * selection.hit_words;
#for field in ["task.index", "u32(selection.first_component + window.component)", "u32(at.x & 0xffff) | (u32(at.y) << 16u)", "bitcast<u32>(window.score)", "bitcast<u32>(window.value)"]
    atomicStore(&list[word], {{ field }});
    word++;
#endfor
    let entry = components[window.component];
    for (var first = entry.first_part; first < entry.end_part; first += 4) {
        var bytes = 0u;
#for k in range(4)
        let byte{{ k }} = u32(min(first + {{ k }}, entry.end_part - 1) * selection.positions + position);
        bytes |= ((maps[selection.first_placement + (byte{{ k }} >> 2u)] >> (8u * (byte{{ k }} & 3u))) & 255u) << {{ 8 * k }}u;
#endfor
        atomicStore(&list[word], bytes);
        word++;
    }
}
#endif

// Tallies or lists a window, and tells whether it did. `is_reserve` marks a position's best after all were passed over.
fn answer(task: Task, query: QueryEntry, at: vec2i, position: i32, window: Window, is_reserve: bool) -> bool {
    let tally = tally_of(task);
    let bin = bin_of(window.value - query.tally_base);
#if variant
    var is_listed = bin >= atomicLoad(&list[tally + TALLY_FLOOR]);
    let thinning = atomicLoad(&list[tally + TALLY_THINNING]);
    if thinning > 0u {
        is_listed &= scatter(at, window.component) % thinning == 0u;
    }
    if is_listed || (is_reserve && atomicLoad(&list[tally + TALLY_RESERVES]) != 0u) {
        add_hit(task, at, position, window);
    }
    return is_listed;
#else
    atomicAdd(&list[tally + TALLY_COUNT], 1u);
    atomicAdd(&list[tally + TALLY_BINS + bin], 1u);
    return true;
#endif
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let local = block_corner(job.thread, task.size.x, vec2i(1));
    if local.y >= task.size.y {
        return;
    }
#if variant
    if atomicLoad(&list[tally_of(task) + TALLY_COUNT]) == 0u {
        return;
    }
#endif
    let query = queries[task.query];
    let at = task.origin + local;
    let position = task.first_position + local.y * task.stride + local.x;
    var best = Window(IMPOSSIBLE, IMPOSSIBLE, 0);
    var has_answered = false;
    for (var c = task.first_component; c < task.end_component; c++) {
        let index = c * selection.positions + position;
        let score = score_at(index);
        // Most windows are too poor for any adjustment to matter.
        if score + query.most_gain > query.threshold {
            let window = Window(value_of(task, query, local, index, c, score), score, c);
            if window.value > best.value {
                best = window;
            }
            if query.each_component != 0u && window.value > query.threshold {
                has_answered |= answer(task, query, at, position, window, false);
            }
        }
    }
    if !has_answered && best.value > query.threshold {
        answer(task, query, at, position, best, query.each_component != 0u);
    }
}
