//! Which stream a command goes on.
//!
//! The driver has eight connections to the GPU, and gives a stream one that is idle. If none is, even a stream of high
//! priority waits for all that is queued on another. So ordinary work never has more than six streams.

use windrow_dag::device::QueueId;

/// The streams of a real GPU: the ordinary ones, and after them those of high priority.
pub const ORDINARY_STREAMS: usize = 6;
/// See [`ORDINARY_STREAMS`].
pub const EXPRESS_STREAMS: usize = 2;
/// Commands that each fill the GPU gain nothing from more, and another queue's would wait for one kernel on each.
const STREAMS_FOR_LARGE: usize = 3;

/// What a command asks of its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It is brief, and should go before the blocks of other queues' kernels that have not started.
    Express,
    /// It leaves room on the GPU for others.
    Brief,
    /// It does not.
    Large,
}

/// A stream at about this moment.
#[derive(Clone, Copy)]
pub struct Glimpse {
    pub backlog: usize,
    /// The queue of its last command.
    pub queue: QueueId,
    pub is_express: bool,
}

/// Whether a command may follow its predecessor on that one's stream.
pub fn may_continue(stream: Glimpse, class: Class) -> bool {
    !stream.is_express || class != Class::Large
}

/// The stream with the least queued, among those that the command should use.
pub fn least_busy(streams: impl Iterator<Item = Glimpse> + Clone, queue: QueueId, class: Class) -> usize {
    let is_express = class == Class::Express && streams.clone().any(|stream| stream.is_express);
    let candidates = streams.enumerate().filter(|(_, stream)| stream.is_express == is_express);
    let is_own = |stream: &Glimpse| stream.backlog > 0 && stream.queue == queue;
    let has_enough = match class {
        Class::Express => candidates.clone().any(|(_, stream)| is_own(&stream)),
        Class::Brief => false,
        Class::Large => candidates.clone().filter(|(_, stream)| is_own(stream)).count() >= STREAMS_FOR_LARGE,
    };
    let allowed = candidates.filter(|(_, stream)| !has_enough || is_own(stream));
    // Other threads change what is glimpsed meanwhile, so there may be none.
    allowed.min_by_key(|(_, stream)| stream.backlog).map_or(0, |(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the stream of each command, if none of them finishes.
    fn choices(commands: &[(usize, Class)]) -> Vec<usize> {
        let idle = |k| Glimpse { backlog: 0, queue: QueueId(0), is_express: k >= ORDINARY_STREAMS };
        let mut streams = Vec::from_iter((0..ORDINARY_STREAMS + EXPRESS_STREAMS).map(idle));
        let place = |&(queue, class)| {
            let chosen = least_busy(streams.iter().copied(), QueueId(queue), class);
            streams[chosen].backlog += 1;
            streams[chosen].queue = QueueId(queue);
            chosen
        };
        commands.iter().map(place).collect()
    }

    #[test]
    fn a_backlog_leaves_streams_to_other_queues() {
        let mut commands = vec![(1, Class::Large); 5];
        commands.extend([(2, Class::Large), (3, Class::Express), (3, Class::Express), (4, Class::Express)]);
        assert_eq!(choices(&commands), [0, 1, 2, 0, 1, 3, 6, 6, 7]);
    }

    #[test]
    fn brief_commands_spread_over_the_ordinary_streams() {
        assert_eq!(choices(&[(1, Class::Brief); 8]), [0, 1, 2, 3, 4, 5, 0, 1]);
    }
}
