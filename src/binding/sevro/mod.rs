//! What `hostrun/sevro` needs natively.
