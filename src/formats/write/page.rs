//! Bytes that are written at a place which the writer keeps, as a vector's own end would not stay in a register.

pub(super) struct Page(Vec<u8>);

impl Page {
    pub fn new(len: usize) -> Self {
        Self(vec![0; len])
    }

    /// The `N` bytes from `at`.
    #[inline(always)]
    pub fn room<const N: usize>(&mut self, at: usize) -> &mut [u8; N] {
        self.reach(at + N)[at..].first_chunk_mut().expect("the page reaches that far")
    }

    /// Writes `bytes` at `at`, and gives their end.
    pub fn place(&mut self, bytes: &[u8], at: usize) -> usize {
        let end = at + bytes.len();
        self.reach(end)[at..].copy_from_slice(bytes);
        end
    }

    pub fn cut(mut self, end: usize) -> Vec<u8> {
        self.0.truncate(end);
        self.0
    }

    #[inline(always)]
    fn reach(&mut self, end: usize) -> &mut [u8] {
        if self.0.len() < end {
            std::hint::cold_path();
            self.0.resize(end + 4096, 0);
        }
        &mut self.0[..end]
    }
}
