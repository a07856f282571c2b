//! Frames that arrive by themselves. A thread takes them as they come, and of a live source only the newest is kept.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::ffmpeg::{Decoder, Process};
use super::{Dropping, Frame, VideoOptions, VideoSource};
use crate::{Error, Result};

/// A camera or a stream that gives no frame for so long is broken.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
/// How often a waiting reader looks at the clock and at the flag that stops it.
const GLANCE: Duration = Duration::from_millis(50);
/// A pipe or a download may be a recording, of which no frame must be lost. It is live once so many of its seconds have
/// taken at least this share of that time to arrive.
const PACED_SECONDS: f64 = 0.4;
const PACED_SHARE: f64 = 0.7;
/// It is a recording once it is so many seconds ahead of the clock, or so many bytes wait.
const MOST_LEAD: f64 = 4.0;
const MOST_BYTES: usize = 512 << 20;
/// Meanwhile the second frame is held back for up to this time, since a search would slow the decoder down.
const JUDGING_TIME: Duration = Duration::from_secs(1);
/// Frames of a recording that wait.
const READ_AHEAD: usize = 2;

pub(super) struct LiveReader {
    shared: Arc<(Mutex<Queue>, Condvar)>,
    source: VideoSource,
    options: VideoOptions,
    process: Process,
}

#[derive(Default)]
struct Queue {
    /// With the seconds at which they arrived, from `start`.
    frames: VecDeque<(Frame, f64)>,
    start: Option<Instant>,
    /// `None` until that is known.
    is_live: Option<bool>,
    /// The latest frames' own times and those of their arrival, until then.
    paces: VecDeque<[f64; 2]>,
    has_own_times: bool,
    dropped: u32,
    has_given: bool,
    has_ended: bool,
    error: Option<Error>,
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    fn push(&mut self, frame: Frame, is_wanted: bool) {
        let arrival = self.start.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
        if self.is_live.is_none() {
            self.is_live = self.judge(frame.time, arrival);
        }
        self.frames.extend(is_wanted.then_some((frame, arrival)));
        while self.is_live == Some(true) && self.frames.len() > 1 {
            self.frames.pop_front();
            self.dropped = self.dropped.saturating_add(1);
        }
    }

    fn judge(&mut self, time: f64, arrival: f64) -> Option<bool> {
        while self.paces.get(1).is_some_and(|[then, _]| (time - then).abs() >= PACED_SECONDS) {
            self.paces.pop_front();
        }
        self.paces.push_back([time, arrival]);
        let [seconds, waited] = [time - self.paces[0][0], arrival - self.paces[0][1]];
        if seconds >= PACED_SECONDS && waited >= PACED_SHARE * seconds {
            return Some(true);
        }
        let bytes: usize = self.frames.iter().map(|(frame, _)| frame.pixels.len()).sum();
        (time - arrival > MOST_LEAD || bytes > MOST_BYTES).then_some(false)
    }

    fn pop(&mut self) -> Option<Frame> {
        let is_judging = self.is_live.is_none() && self.start?.elapsed() < JUDGING_TIME;
        if is_judging && self.has_given && !self.has_ended {
            return None;
        }
        let ((mut frame, arrival), is_live) = (self.frames.pop_front()?, self.is_live == Some(true));
        (frame.dropped, self.has_given) = (is_live.then_some(self.dropped), true);
        if is_live && !self.has_own_times {
            frame.time = arrival;
        }
        Some(frame)
    }
}

impl LiveReader {
    pub fn start(source: &VideoSource, options: &VideoOptions) -> Result<Self> {
        let (mut decoder, shared) = (Decoder::start(source, options.size)?, Arc::<(Mutex<Queue>, Condvar)>::default());
        let reader = Self {
            shared: shared.clone(),
            source: source.clone(),
            options: options.clone(),
            process: decoder.process(),
        };
        let (is_pipe, &VideoOptions { stride, dropping, .. }) = (source.is_pipe(), options);
        std::thread::spawn(move || {
            let ((queue, changed), mut error) = (&*shared, None);
            while let Some(Ok(frame)) = decoder.next().map(|frame| frame.map_err(|own| error = Some(own))) {
                let is_full = |own: &mut Queue| own.is_live == Some(false) && own.frames.len() >= READ_AHEAD;
                let mut queue = changed.wait_while(lock(queue), is_full).unwrap_or_else(PoisonError::into_inner);
                if frame.number == 0 {
                    queue.has_own_times = decoder.has_own_times;
                    queue.is_live = match dropping {
                        Dropping::Auto => (!is_pipe && !decoder.has_duration).then_some(true),
                        _ => Some(dropping == Dropping::Always),
                    };
                }
                let is_wanted = frame.number % stride == 0;
                queue.push(frame, is_wanted);
                changed.notify_all();
            }
            let mut queue = lock(queue);
            (queue.has_ended, queue.error) = (true, error);
            changed.notify_all();
        });
        Ok(reader)
    }

    fn wait(&self) -> Option<Result<Frame>> {
        let ((queue, changed), start) = (&*self.shared, Instant::now());
        let mut queue = lock(queue);
        while !self.options.is_stopped() {
            if let Some(frame) = queue.pop() {
                changed.notify_all();
                return Some(Ok(frame));
            } else if queue.has_ended {
                return queue.error.take().map(Err);
            }
            // Skipped frames take their time too, and a pipe's writer may rest as long as it likes.
            let patience = LONGEST_SILENCE + Duration::from_secs((self.options.stride - 1).into());
            if !self.source.is_pipe() && start.elapsed() > patience {
                let reason = format!("it has given no frame for {} seconds", patience.as_secs());
                return Some(Err(Error::content(&self.source.name(), reason)));
            }
            queue = changed.wait_timeout(queue, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// They end after an error.
    pub fn frames(self) -> impl Iterator<Item = Result<Frame>> + Send {
        let mut reader = Some(self);
        std::iter::from_fn(move || {
            let frame = reader.as_ref()?.wait();
            reader.take_if(|_| !matches!(frame, Some(Ok(_))));
            frame
        })
    }
}

impl Drop for LiveReader {
    fn drop(&mut self) {
        self.process.end();
        // The thread then waits for no room.
        lock(&self.shared.0).is_live = Some(true);
        self.shared.1.notify_all();
    }
}
