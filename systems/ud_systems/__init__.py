"""The built-in systems. Stage modules import no neural network library until they run."""
