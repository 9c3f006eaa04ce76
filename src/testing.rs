//! A test bench for transforms.
