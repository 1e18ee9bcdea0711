from .base import Oracle as Oracle
from .base import Request as Request
from .dqn import DQN as DQN
from .exact import Exact as Exact
from .ppo import PPO as PPO
from .smoothed import Smoothed as Smoothed
