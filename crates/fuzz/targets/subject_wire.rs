//! A document that is accepted has one canonical form, which reads back the same.

#![no_main]

use harness_gate::PermissionReviewSubject;

libfuzzer_sys::fuzz_target!(|document: &[u8]| {
    if let Ok(subject) = PermissionReviewSubject::from_wire(document) {
        assert_eq!(PermissionReviewSubject::from_wire(&subject.to_wire()), Ok(subject));
    }
});
