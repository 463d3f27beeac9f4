mod controller;
mod jobs;
mod replica;
mod settings;
