mod controller;
mod jobs;
mod replica;
