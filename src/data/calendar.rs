//! Time zones, and where they cut time into windows.
