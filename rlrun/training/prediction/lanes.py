"""A grid's settings learning side by side, in the tiles of tile.py. Each tile is a row of one block."""

from collections.abc import Sequence

import numpy as np

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.lanes import TILE
from rlrun.compiler.machine import simd_width
from rlrun.seeds import Run
from rlrun.training.measures.recorder import WeightRecorder
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.lane_kernels import PREDICTION, kernels, series_kernels
from rlrun.training.prediction.series import SeriesSetup, shown_measurements
from rlrun.training.prediction.series_measuring import SeriesLanes
from rlrun.training.prediction.tile import PolicyLanes, Tile
from rlrun.training.prediction.training import PredictionTraining
from rlrun.training.training import Part, Shared, Watch
from rlrun.values import Array

_NARROW_WIDTH = 4  # the SIMD width for so few settings that wider vectors would be half empty


class LaneTraining(PredictionTraining):
    """Takes as many tiles as fit a block, of the settings from the row `first` on."""

    def __init__(
        self,
        config: PredictionConfig,
        run: Run,
        streams: Sequence[Array],
        all_settings: Array,
        first: int,
        shared: Shared,
        watch: Watch,
        halt: Array,
    ) -> None:
        settings = all_settings[first:]
        super().__init__(config, run, streams, settings, min(TILE, len(settings)), shared, watch, halt)
        self._tables = config.tables(run, config.drops_unseen)
        initial = config.initial_weights(run)
        self._policies = [self._policy_lanes(policy, initial) for policy in range(len(streams))]
        layout = self._tables[0].layout
        tile = Tile(
            self._policies, layout, config.schedule, self.errors, self.means, config.error_scale, self.early_stop
        )

        starts = range(0, len(settings), TILE)
        block = self.new_block(Tile.run, (tile, self.course), use_numpy=False, most_rows=len(starts))
        self.blocks = [block]
        self.parts = []
        for row, start in enumerate(starts[: block.rows]):
            own = settings[start : start + TILE]
            block.of(tile.parameters)[row, :, : len(own)] = own.T
            block.of(tile.live)[row] = len(own)
            self.parts.append(Part(first + start + np.arange(len(own)), run))

    def _policy_lanes(self, policy: int, initial: dict[str, Array]) -> PolicyLanes:
        config = self.config
        schedule = config.schedule
        tables = self._tables[policy]
        layout = tables.layout
        width = simd_width() if len(self.settings) > _NARROW_WIDTH else _NARROW_WIDTH
        program = config.backend.program
        stream = self.streams[policy]
        start = tables.start(initial)
        weight_rows = layout.offset("w") + np.arange(layout.sizes[MAIN])
        weights = self._recorder("weights", policy, schedule.at_points, weight_rows)

        if isinstance(config.setup, SeriesSetup):
            own_kernels = series_kernels(program, layout.sizes[MAIN], config.rate_field, width)
            prediction_row = np.array([layout.state_size + PREDICTION])
            predictions = self._recorder("predictions", policy, shown_measurements(schedule), prediction_row)
            return SeriesLanes(stream, tables, start, own_kernels, config.setup, schedule, weights, predictions)

        # Whether each of a stream's transitions has a measurement of its own.
        every_step = config.setup.n == 1 and schedule.stride == 1 and not schedule.by_episode
        own_kernels = kernels(program, tuple(layout.sizes.items()), len(config.errors), width, every_step)
        return PolicyLanes(stream, tables, start, own_kernels, every_step, self.emphasis[policy], weights)

    def _recorder(self, name: str, policy: int, measurements: Array, rows: Array) -> WeightRecorder:
        """If the plots need them, it keeps some rows of a tile's memory, for each setting."""
        if not self.watch.keeps_detail:
            return WeightRecorder()
        lanes = np.arange(len(self.course.last_sound))
        recorder = WeightRecorder(measurements, places=(lanes[:, None] + TILE * rows).astype(np.int32))
        self.keep(name, policy, recorder.recording)
        return recorder

    def fields(self, part: int, setting: int) -> dict[str, Array]:
        """While something looks inside, no setting leaves its lane."""
        update = self.config.backend.update
        by_name: dict[str, list[Array]] = {name: [] for name in update.own_roles}
        for policy, lanes in enumerate(self._policies):
            state = self.blocks[0].of(lanes.states)[part, :, setting]
            for name, field in self._tables[policy].layout.own_fields(state).items():
                if field.ndim == 1:
                    field = self._with_unseen(field, policy, update.features_of(name))
                by_name[name].append(field)
        return {name: np.array(fields) for name, fields in by_name.items()}

    def recorded_weights(self, part: int, setting: int) -> tuple[Array, Array]:
        by_policy = []
        for policy, lanes in enumerate(self._policies):
            table = self.in_row(lanes.recorder.recording, part).table
            kept = table.reshape(len(table), *lanes.recorder.shape)[:, setting]
            by_policy.append(self._with_unseen(kept, policy, MAIN))
        return self.config.schedule.at_points, np.stack(by_policy, axis=1)

    def recorded_predictions(self, part: int, setting: int) -> Array:
        (lanes,) = self._policies
        assert isinstance(lanes, SeriesLanes)
        return self.in_row(lanes.predictions.recording, part).table[:, setting]

    def _with_unseen(self, kept: Array, policy: int, features: str) -> Array:
        """Vectors on all the features, from those on the ones that a target policy keeps. The others stay 0."""
        if not self.config.drops_unseen:
            return kept.copy()
        count = self.config.finite_setup.feature_choices[features].count
        whole = np.zeros((*kept.shape[:-1], count))
        whole[..., self._tables[policy].kept[features]] = kept
        return whole
