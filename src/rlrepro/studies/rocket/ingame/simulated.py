"""A RocketSim arena as RLBot's server would report it."""

import RocketSim as rs  # noqa: N813
from rlbot import flat

from rlrepro.studies.rocket.game.physics import (
    BACK_WALL,
    BALL_RADIUS,
    GOAL_HALF_WIDTH,
    GOAL_HEIGHT,
    GRAVITY,
    RESPAWN_STEPS,
    STEP,
    new_arena,
)
from rlrepro.studies.rocket.ingame.bot import controls_of
from rlrepro.studies.rocket.league.arena import Arena
from rlrepro.studies.rocket.league.seat import Seat

TICKS = 120  # a second
DODGE_WINDOW = 1.25  # seconds after a jump
PREDICTED = 6 * TICKS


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
