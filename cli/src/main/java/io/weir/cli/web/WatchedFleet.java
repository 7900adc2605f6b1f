package io.weir.cli.web;

import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.HealthNote;
import io.weir.cli.fleet.Rates;
import io.weir.cli.fleet.Watch;
import io.weir.findings.Thresholds;
import io.weir.findings.Traffic;
import io.weir.page.PageData;
import io.weir.page.PageData.Reading;
import io.weir.page.PageSource;
import io.weir.spi.Agent;
import io.weir.spi.Snapshot;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a watch knows, for the page. Only loopback can ask, so every client is trusted. */
record WatchedFleet(Watch watch, Thresholds thresholds, List<Path> histories)
    implements PageSource {
  @Override
  public PageData now(boolean trusted, boolean isFirst) {
    List<EndpointState> states = watch.states();
    var notes = new ArrayList<>(EndpointState.blindSpots(states));
    var readings = new ArrayList<Reading>();
    for (EndpointState state : states) {
      HealthNote.of(List.of(state)).stream()
          .filter(HealthNote::alarming)
          .forEach(note -> notes.add(state.url() + " reports: " + note.text() + "."));
      Optional<Snapshot> gained = isFirst ? lastGain(state) : Optional.empty();
      readings.add(new Reading(state.url(), state.problem(), state.snapshot(), gained));
    }
    return new PageData(EndpointState.findings(states, thresholds), notes, readings, List.of());
  }

  /** A state keeps the rates of its last interval and not its length, which any rate gives. */
  private static Optional<Snapshot> lastGain(EndpointState state) {
    List<Agent> gains = state.agents().stream().flatMap(it -> it.lastGain().stream()).toList();
    double ended = 0;
    double perSecond = 0;
    Snapshot.Builder gained = Snapshot.builder();
    for (Agent gain : gains) {
      Rates rates = state.ratesOf(List.of(gain.labels()));
      ended += (double) Traffic.of(gain).ended();
      perSecond += known(rates.transfers()) + known(rates.failures());
      gained.add(gain);
    }
    // Where nothing moved, every rate is zero over any time.
    double seconds = perSecond > 0 ? ended / perSecond : 1;
    long start = state.snapshot().epochNanos() - (long) (seconds * 1e9);
    return gains.isEmpty() ? Optional.empty() : Optional.of(gained.build(start));
  }

  private static double known(double rate) {
    return Double.isNaN(rate) ? 0 : rate;
  }
}
