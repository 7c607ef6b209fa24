//! The exit statuses.

#[derive(Clone, Copy)]
pub enum Status {
    Done = 0,
    Finding = 1,
    Usage = 2,
    NotAnalysed = 3,
}

impl Status {
    pub fn done_if(is_complete: bool) -> Self {
        if is_complete { Self::Done } else { Self::NotAnalysed }
    }
}
