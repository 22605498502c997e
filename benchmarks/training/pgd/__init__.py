"""PGD: a Transformer compresses the state, a GAN proposes path segments, and DDPG learns the policy."""
