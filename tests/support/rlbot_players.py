"""RLBot's side of the tests of Rocket-v1: a user's bot, and the game's end of the socket."""

import numpy as np
from rlbot import flat
from rlbot.managers import Bot

from rlrepro.studies.rocket.ingame.hosting import hosted
from rlrepro.studies.rocket.ingame.packets import controls_of, game_packet
from rlrepro.studies.rocket.league.physics import Controls


class Follower(Bot):
    """An RLBot bot that draws, chats, and steers at where the ball will be."""

    def get_output(self, packet):
        car = packet.players[self.index].physics
        target = self.ball_prediction.slices[30].physics.location
        self.renderer.begin_rendering()
        self.renderer.draw_line_3d(car.location, target, self.renderer.white)
        self.renderer.end_rendering()
        self.send_match_comm(b"", "Mine!")
        gap = complex(target.x - car.location.x, target.y - car.location.y)
        turn = np.angle(gap * np.exp(-1j * car.rotation.yaw))
        return flat.ControllerState(throttle=1, steer=np.clip(3 * turn, -1, 1), boost=True)


HostedFollower = hosted(Follower)


class Server:
    """RLBot's side of the socket, with one car's seat to report on."""

    def __init__(self, connection):
        self._stream, self._goals = connection.makefile("rwb"), None

    def send(self, message):
        data = flat.CorePacket(message).pack()
        self._stream.write(len(data).to_bytes(2, "big") + data)
        self._stream.flush()

    def receive(self):
        size = int.from_bytes(self._stream.read(2), "big")
        return flat.InterfacePacket.unpack(self._stream.read(size)).message

    def __call__(self, seat):
        phases = [flat.MatchPhase.Countdown] * (seat.goals != self._goals)
        self._goals = list(seat.goals)
        for phase in (*phases, flat.MatchPhase.Active):
            self.send(game_packet(seat.arena, seat, phase))
            answer = self.receive()
        return Controls(**controls_of(answer.controller_state))
