//! Bytes that are written at a place which the writer keeps, as a vector's own end would not stay in a register.

pub(super) struct Page(Vec<u8>);

impl Page {
    pub fn new(len: usize) -> Self {
        Self(vec![0; len])
    }

    /// The `N` bytes from `at`.
    #[inline(always)]
    pub fn room<const N: usize>(&mut self, at: usize) -> &mut [u8; N] {
        if self.0.len() < at + N {
            std::hint::cold_path();
            self.0.resize(at + 2 * N, 0);
        }
        self.0[at..at + N].first_chunk_mut().expect("the page reaches that far")
    }

    /// Cuts it at `at`, lets `write` append to that, and gives the new end.
    #[inline(always)]
    pub fn append(&mut self, at: usize, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        self.0.truncate(at);
        write(&mut self.0);
        self.0.len()
    }

    pub fn cut(mut self, end: usize) -> Vec<u8> {
        self.0.truncate(end);
        self.0
    }
}
