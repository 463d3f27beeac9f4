mod controller;
mod replica;
