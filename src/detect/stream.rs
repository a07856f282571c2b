//! Turns a stream of images into batches, several of which are in flight.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::stream::{FuturesOrdered, poll_fn};
use futures_util::{Stream, StreamExt};

use crate::{AsImageView, Result};

/// Enough to keep the GPU busy while the CPU records one batch and reads another.
const BATCHES_IN_FLIGHT: usize = 3;
/// A large image keeps the GPU busy by itself, and would only cost memory.
const PIXELS_IN_FLIGHT: u64 = 11 << 20;
/// A batch takes no more images after this time, so a source that blocks, such as a camera, adds no delay.
const PATIENCE: Duration = Duration::from_millis(20);
/// An item counts as at least this many pixels, which bounds their number in a batch.
const LEAST_PIXELS: u64 = 1 << 14;

/// What `process` gives for each batch, in order. A batch has up to `batch_pixels`, or else one image.
pub(super) fn in_batches<I: AsImageView, T, F: Future<Output = Vec<T>>>(
    items: impl Stream<Item = Result<I>>,
    batch_pixels: u64,
    mut process: impl FnMut(Vec<Result<I>>) -> F,
) -> impl Stream<Item = T> {
    let (mut items, mut in_flight, mut sizes) = (Box::pin(items.fuse()), FuturesOrdered::new(), VecDeque::new());
    let batches = poll_fn(move |context| {
        // One new batch before each result keeps the GPU fed. More are read only while there is no result.
        loop {
            let has_room = sizes.len() < BATCHES_IN_FLIGHT && sizes.iter().sum::<u64>() < PIXELS_IN_FLIGHT;
            let batch = if has_room { next_batch(items.as_mut(), batch_pixels, context) } else { Vec::new() };
            let is_new = !batch.is_empty();
            if is_new {
                sizes.push_back(batch.iter().map(pixels).sum());
                in_flight.push_back(process(batch));
            }
            match in_flight.poll_next_unpin(context) {
                Poll::Ready(Some(results)) => {
                    sizes.pop_front();
                    return Poll::Ready(Some(futures_util::stream::iter(results)));
                }
                Poll::Ready(None) if items.is_done() => return Poll::Ready(None),
                _ if is_new => {}
                _ => return Poll::Pending,
            }
        }
    });
    batches.flatten()
}

/// The items that are ready, until another like the last would not fit.
fn next_batch<I: AsImageView>(
    mut items: Pin<&mut impl Stream<Item = Result<I>>>,
    batch_pixels: u64,
    context: &mut Context,
) -> Vec<Result<I>> {
    let (mut batch, mut total, start) = (Vec::new(), 0, Instant::now());
    while let Poll::Ready(Some(item)) = items.as_mut().poll_next(context) {
        let own = pixels(&item);
        total += own;
        batch.push(item);
        if total + own > batch_pixels || start.elapsed() > PATIENCE {
            break;
        }
    }
    batch
}

fn pixels<I: AsImageView>(item: &Result<I>) -> u64 {
    item.as_ref().map_or(0, |image| image.as_view().pixel_count()).max(LEAST_PIXELS)
}
