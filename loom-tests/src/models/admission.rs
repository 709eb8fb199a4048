//! A GPU's lines. Whatever the order of returns and arrivals, no command is left in one.

use std::sync::{Arc, Mutex};

use windrow_dag::device::QueueId;
use windrow_device_gpu::admission::{Admission, Limits};

use super::rig::{model, spawn};

const QUEUE: QueueId = QueueId(1);

#[test]
fn a_returned_ticket_against_commands_that_arrive() {
    model(4, || {
        // Not loom's mutexes, so that they order nothing.
        let reports = Arc::new(Mutex::new(0));
        let launched = Arc::new(Mutex::new(Vec::new()));
        let reported = reports.clone();
        let admission = Admission::new(Limits { queue: 1, total: 1 }, move |_| *reported.lock().unwrap() += 1);
        let feed = {
            let (admission, launched) = (admission.clone(), launched.clone());
            move || {
                while std::mem::take(&mut *reports.lock().unwrap()) > 0 {
                    while let Some((command, _ticket)) = admission.next(QUEUE) {
                        launched.lock().unwrap().push(command);
                    }
                }
            }
        };
        let (_, ticket) = admission.admit(QUEUE, 1, 0).unwrap();
        let feed_too = feed.clone();
        let retirer = spawn(move || {
            drop(ticket);
            feed_too();
        });
        for command in [1, 2] {
            if let Some((command, _ticket)) = admission.admit(QUEUE, 1, command) {
                launched.lock().unwrap().push(command);
            }
            feed();
        }
        retirer.join().unwrap();
        assert_eq!(*launched.lock().unwrap(), [1, 2]);
    });
}
