"""RLBot's packets: read into a frame, and made from an arena as RLBot's server would."""

from typing import Any

import RocketSim as rs  # noqa: N813
from rlbot import flat

from rlrepro.studies.rocket.league.arena import Arena, pads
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
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    BALL_RADIUS,
    GOAL_HALF_WIDTH,
    GOAL_HEIGHT,
    GRAVITY,
    RESPAWN_STEPS,
    STEP,
    new_arena,
)
from rlrepro.studies.rocket.league.seat import Seat

SAME_PAD = 100.0  # uu; the game's arenas differ a little in where they put a pad
TICKS = 120  # a second
DODGE_WINDOW = 1.25  # seconds after a jump
PREDICTED = 6 * TICKS
_CONTROLS = ("throttle", "steer", "pitch", "yaw", "roll", "jump", "boost", "handbrake")


def controls_of(given: Any) -> dict[str, Any]:
    """RocketSim's controls and RLBot's have the same names and signs."""
    return {name: getattr(given, name) for name in _CONTROLS}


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


def _vector(vector: rs.Vec) -> flat.Vector3:
    return flat.Vector3(*vector.as_tuple())


def _physics(state: rs.BallState | rs.CarState) -> flat.Physics:
    angles = state.rot_mat.as_angle()
    rotation = flat.Rotator(angles.pitch, angles.yaw, angles.roll)
    return flat.Physics(_vector(state.pos), rotation, _vector(state.vel), _vector(state.ang_vel))


def _pads(arena: Arena) -> list[rs.BoostPad]:
    return sorted(arena.simulator.get_boost_pads(), key=lambda p: (p.get_pos().y, p.get_pos().x))


def field_info(arena: Arena) -> flat.FieldInfo:
    goals = [
        flat.GoalInfo(
            team,
            flat.Vector3(0, end * BACK_WALL, GOAL_HEIGHT / 2),
            flat.Vector3(0, -end, 0),
            2 * GOAL_HALF_WIDTH,
            GOAL_HEIGHT,
        )
        for team, end in enumerate((-1, 1))
    ]
    return flat.FieldInfo(
        [flat.BoostPad(_vector(p.get_pos()), p.is_big) for p in _pads(arena)], goals
    )


def _air_state(state: rs.CarState) -> flat.AirState:
    if state.is_jumping:
        return flat.AirState.Jumping
    if state.is_on_ground:
        return flat.AirState.OnGround
    return flat.AirState.Dodging if state.is_flipping else flat.AirState.InAir


def _player(arena: Arena, team: int) -> flat.PlayerInfo:
    state, build = arena.cars[team].get_state(), arena.cars[team].get_config()
    hit, left = state.ball_hit_info, DODGE_WINDOW - state.air_time_since_jump
    touch = flat.Touch(hit.tick_count_when_hit / TICKS, _vector(hit.ball_pos))
    return flat.PlayerInfo(
        physics=_physics(state),
        hitbox=flat.BoxShape(*build.hitbox_size.as_tuple()),
        hitbox_offset=_vector(build.hitbox_pos_offset),
        latest_touch=touch if hit.is_valid else None,
        air_state=_air_state(state),
        dodge_timeout=left if state.has_jumped and not state.is_on_ground and left > 0 else -1,
        demolished_timeout=(RESPAWN_STEPS + 1 - arena.waited[team]) * STEP
        if state.is_demoed
        else -1,
        is_supersonic=state.is_supersonic,
        is_bot=True,
        name=("blue", "orange")[team],
        team=team,
        boost=state.boost,
        player_id=team,
        last_input=flat.ControllerState(**controls_of(state.last_controls)),
        has_jumped=state.has_jumped,
        has_double_jumped=state.has_double_jumped,
        has_dodged=state.has_flipped,
        dodge_elapsed=state.flip_time,
    )


def _pad_state(pad: rs.BoostPad) -> flat.BoostPadState:
    state = pad.get_state()
    since = 0 if state.is_active else (10 if pad.is_big else 4) - state.cooldown
    return flat.BoostPadState(state.is_active, since)


def game_packet(arena: Arena, seat: Seat, phase: flat.MatchPhase) -> flat.GamePacket:
    """Players are listed blue first. The clock counts up, as in a match of unlimited length."""
    tick = arena.simulator.tick_count
    ball = _physics(arena.simulator.ball.get_state())
    return flat.GamePacket(
        players=[_player(arena, team) for team in range(len(arena.cars))],
        boost_pads=[_pad_state(pad) for pad in _pads(arena)],
        balls=[flat.BallInfo(ball, flat.SphereShape(2 * BALL_RADIUS), charge_level=-1)],
        match_info=flat.MatchInfo(
            seconds_elapsed=tick / TICKS,
            game_time_remaining=tick / TICKS,
            is_overtime=seat.overtime,
            is_unlimited_time=True,
            match_phase=phase,
            world_gravity_z=-GRAVITY,
            game_speed=1.0,
            frame_num=tick,
        ),
        teams=[flat.TeamInfo(team, score) for team, score in enumerate(seat.goals)],
    )


def ball_prediction(arena: Arena) -> flat.BallPrediction:
    """The coming six seconds, tick by tick, in an arena with no cars."""
    empty, now, slices = new_arena(), arena.simulator.tick_count, []
    empty.ball.set_state(arena.simulator.ball.get_state())
    for tick in range(now, now + PREDICTED):
        slices.append(flat.PredictionSlice(tick / TICKS, _physics(empty.ball.get_state())))
        empty.step(1)
    return flat.BallPrediction(slices)
