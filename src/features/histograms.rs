//! What HOG does not see of a crop: its colours and textures, counted in rings around its middle, and where it is busy.

use glam::{UVec2, Vec2, Vec3, Vec3Swizzles};

use crate::ImageView;
use crate::model::CELL_SIZE;

/// The object's middle, its rim, and the corners of its box. A pixel is shared between the two rings whose radii are
/// nearest, as shares of half the box's side.
const RINGS: usize = 3;
const FIRST_RADIUS: f32 = 0.3;
const RING_STEP: f32 = 0.4;
/// Of two chromaticities and the brightness; and of the contrast on a fine and a coarse scale.
const COLOUR_BINS: [usize; 3] = [5, 5, 4];
const TEXTURE_BINS: [usize; 2] = [7, 7];
pub(super) const COLOUR_LENGTH: usize = RINGS * COLOUR_BINS[0] * COLOUR_BINS[1] * COLOUR_BINS[2];
pub(super) const TEXTURE_LENGTH: usize = RINGS * TEXTURE_BINS[0] * TEXTURE_BINS[1];
/// Added to the sum of a pixel's channels, so that noise in the dark has no hue and no contrast.
const DARK: f32 = 48.0;
/// The bins are finest below this chromaticity and this contrast. Brightness has this step, in logarithms.
const FAINT_HUE: f32 = 0.12;
const FAINT_CONTRAST: f32 = 0.1;
const BRIGHTNESS_STEP: f32 = 0.6;
/// This share of the brightest pixels' chromaticity is taken for the light's.
const WHITE_BALANCE: f32 = 0.7;

/// The colours and the textures as roots of shares, and then each cell's contrast against the others'. The crop has
/// `size` pixels from `corner` on, and the object's box takes `box_share` of each side. Blocks of 2x2 pixels are counted.
pub(super) fn histograms(image: ImageView, corner: UVec2, size: UVec2, box_share: f32) -> Vec<f32> {
    let grid = |size: UVec2| (0..size.y).flat_map(move |y| (0..size.x).map(move |x| UVec2::new(x, y)));
    let pixels: Vec<Vec3> =
        grid(size).map(|at| image.rgb(corner.x + at.x, corner.y + at.y).map(f32::from).into()).collect();
    let (width, first_pixel) = (size.x as usize, |block: UVec2| 2 * (block.y * size.x + block.x) as usize);
    let mean = |first: usize| [0, 1, width, width + 1].map(|step| pixels[first + step]).iter().sum::<Vec3>() / 4.0;
    let tones: Vec<Vec3> = grid(size / 2).map(|block| tone(mean(first_pixel(block)))).collect();
    let fine = contrast(pixels.iter().map(|pixel| (pixel.element_sum() + DARK).ln()).collect(), width, 2);
    let coarse = contrast(tones.iter().map(|tone| tone.z).collect(), width / 2, 3);

    let place = |block: UVec2| ((2 * block + 1).as_vec2() / size.as_vec2() - 0.5) * 2.0 / box_share;
    let inside: Vec<(usize, UVec2)> =
        grid(size / 2).enumerate().filter(|(_, block)| place(*block).abs().max_element() <= 1.0).collect();
    let own = || inside.iter().map(|(index, _)| tones[*index]);
    let whites = own().map(|tone| tone.with_z(1.0) * (3.0 * tone.z).exp()).sum::<Vec3>();
    let light = (WHITE_BALANCE * whites.xy() / whites.z).extend(own().sum::<Vec3>().z / inside.len() as f32);

    let (mut colours, mut textures) = (vec![0.0; COLOUR_LENGTH], vec![0.0; TEXTURE_LENGTH]);
    for &(index, block) in &inside {
        let (tone, ring) = (tones[index] - light, ((place(block).length() - FIRST_RADIUS) / RING_STEP, RINGS));
        let [red, yellow] = [0, 1].map(|axis| squashed(tone[axis] / FAINT_HUE, COLOUR_BINS[axis]));
        let brightness = (tone.z / BRIGHTNESS_STEP + (COLOUR_BINS[2] - 1) as f32 / 2.0, COLOUR_BINS[2]);
        count(&mut colours, [ring, red, yellow, brightness]);
        let contrasts = Vec2::new(fine[first_pixel(block)], coarse[index]) / FAINT_CONTRAST;
        count(&mut textures, [ring, squashed(contrasts.x, TEXTURE_BINS[0]), squashed(contrasts.y, TEXTURE_BINS[1])]);
    }
    let rings = colours.chunks(COLOUR_LENGTH / RINGS).chain(textures.chunks(TEXTURE_LENGTH / RINGS));
    let rings = rings.map(|ring| (ring, ring.iter().sum::<f32>().max(f32::MIN_POSITIVE)));
    let roots = rings.flat_map(|(ring, total)| ring.iter().map(move |count| (count / total).sqrt()));
    roots.chain(cell_contrasts(&fine, size)).collect()
}

/// Row by row, with a mean of 1 or less.
fn cell_contrasts(contrasts: &[f32], size: UVec2) -> impl Iterator<Item = f32> + use<> {
    let (side, cells) = (CELL_SIZE as usize, size / CELL_SIZE);
    let mut sums = vec![0.0; cells.element_product() as usize];
    for (band, sums) in contrasts.chunks(side * size.x as usize).zip(sums.chunks_mut(cells.x as usize)) {
        for (run, cell) in band.chunks(side).zip((0..cells.x as usize).cycle()) {
            sums[cell] += run.iter().map(|contrast| contrast.abs()).sum::<f32>();
        }
    }
    let mean = sums.iter().map(|sum| sum.sqrt()).sum::<f32>() / sums.len() as f32;
    sums.into_iter().map(move |sum| sum.sqrt() / mean.max(FAINT_CONTRAST))
}

/// Two opponent chromaticities, and the logarithm of the brightness.
fn tone(rgb: Vec3) -> Vec3 {
    let sum = rgb.element_sum() + DARK;
    (Vec2::new(rgb.x - rgb.y, (rgb.x + rgb.y - 2.0 * rgb.z) / 3f32.sqrt()) / sum).extend(sum.ln())
}

/// Rows of values, less what so many passes of a binomial filter leave. The edge repeats.
fn contrast(values: Vec<f32>, width: usize, passes: usize) -> Vec<f32> {
    let (mut smooth, height) = (values.clone(), values.len() / width);
    for _ in 0..passes {
        let row = |y: usize| &smooth[y.min(height - 1) * width..][..width];
        let (mut next, mut line) = (Vec::with_capacity(values.len()), Vec::with_capacity(width + 2));
        for y in 0..height {
            let columns = row(y.saturating_sub(1)).iter().zip(row(y)).zip(row(y + 1));
            line.splice(.., columns.map(|((above, own), below)| above + 2.0 * own + below));
            line.insert(0, line[0]);
            line.push(line[width]);
            next.extend(line.windows(3).map(|three| (three[0] + 2.0 * three[1] + three[2]) / 16.0));
        }
        smooth = next;
    }
    values.iter().zip(smooth).map(|(value, smooth)| value - smooth).collect()
}

/// Any number's place among so many bins, which are finest around 0; and their number.
fn squashed(value: f32, bins: usize) -> (f32, usize) {
    ((1.0 + value / (1.0 + value * value).sqrt()) * (bins - 1) as f32 / 2.0, bins)
}

/// Shares one count between the nearest bins. For each axis, from the slowest: a place, and the number of bins.
fn count<const AXES: usize>(histogram: &mut [f32], places: [(f32, usize); AXES]) {
    let (mut corners, mut known) = ([(0, 1.0); 16], 1);
    for (place, bins) in places {
        let lower = (place as usize).min(bins - 2);
        let upper_share = (place - lower as f32).clamp(0.0, 1.0);
        for at in 0..known {
            let (index, share) = corners[at];
            corners[at] = (index * bins + lower, share * (1.0 - upper_share));
            corners[known + at] = (index * bins + lower + 1, share * upper_share);
        }
        known *= 2;
    }
    corners[..known].iter().for_each(|&(index, share)| histogram[index] += share);
}
