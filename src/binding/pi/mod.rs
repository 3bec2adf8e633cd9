//! What `hostrun/pi` needs natively.
