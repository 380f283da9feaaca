"""RLBot's packets, read into the frame that the study's players see."""

from rlbot import flat

from rlrepro.studies.rocket.league.arena import pads
from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    BOOST,
    CAN_DODGE,
    FLIPPING,
    GROUNDED,
    JUMP_HELD,
    PADS,
    PITCH,
    POS,
    PRESENT,
    TOUCHED,
    new_frame,
    remember,
    set_axes,
)

SAME_PAD = 100.0  # uu; the game's arenas differ a little in where they put a pad


def _ground(place: flat.Vector3) -> complex:
    return complex(place.x, place.y)


def _motion(physics: flat.Physics) -> list[float]:
    vectors = physics.location, physics.velocity, physics.angular_velocity
    return [part for vector in vectors for part in (vector.x, vector.y, vector.z)]


def _can_dodge(car: flat.PlayerInfo) -> bool:
    if car.air_state in (flat.AirState.OnGround, flat.AirState.Jumping):
        return True
    in_time = not car.has_jumped or car.dodge_timeout > 0  # a fall has no time limit
    return in_time and not (car.has_dodged or car.has_double_jumped)


class Reader:
    """Keeps a frame up to date for one car. The rival is the opponent nearest to the ball."""

    def __init__(self, field: flat.FieldInfo, index: int) -> None:
        self.frame, self._index = new_frame(pads()), index
        self._pads = {  # from a frame's column to a packet's place; the two orders differ
            column: place
            for column, (at, _) in enumerate(pads())
            for place, pad in enumerate(field.boost_pads)
            if abs(_ground(pad.location) - at) < SAME_PAD
        }
        self._touches: dict[int, float] = {}  # the time of each player's last

    def read(self, packet: flat.GamePacket, follows: bool) -> None:
        """`follows` says that play has run on since the last packet that was read."""
        frame, players, ball = self.frame, packet.players, packet.balls[0].physics
        remember(frame)
        frame[BALL, POS:PITCH] = _motion(ball)
        for column, place in self._pads.items():
            frame[PADS, column] = packet.boost_pads[place].is_active
        touches = {
            index: player.latest_touch.game_seconds
            for index, player in enumerate(players)
            if player.latest_touch is not None
        }

        def remoteness(index: int) -> tuple[bool, float]:
            gap = _ground(players[index].physics.location) - _ground(ball.location)
            return players[index].demolished_timeout >= 0, abs(gap)

        team = players[self._index].team
        opponents = [index for index, player in enumerate(players) if player.team != team]
        frame[1 - team, PRESENT] = 0
        for index in (self._index, *sorted(opponents, key=remoteness)[:1]):
            touched = index in touches and touches[index] != self._touches.get(index)
            self._read_car(players[index], follows and touched)
        self._touches = touches
        if not follows:
            remember(frame)

    def _read_car(self, car: flat.PlayerInfo, touched: bool) -> None:
        row, angles = self.frame[car.team], car.physics.rotation
        if car.demolished_timeout >= 0:
            row[PRESENT] = row[TOUCHED] = 0
            return
        row[POS:BOOST] = *_motion(car.physics), angles.pitch, angles.yaw, angles.roll
        row[BOOST], row[PRESENT], row[TOUCHED] = car.boost, 1, touched
        row[GROUNDED] = car.air_state == flat.AirState.OnGround
        row[FLIPPING] = car.air_state == flat.AirState.Dodging
        row[CAN_DODGE], row[JUMP_HELD] = _can_dodge(car), car.last_input.jump
        set_axes(self.frame, car.team)
