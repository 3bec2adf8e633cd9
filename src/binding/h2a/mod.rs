//! What `hostrun/h2a` needs natively.
