package io.weir.cli.fleet;

import java.util.List;
import java.util.function.Consumer;

/** What a {@link Watch} reads. One source may give the states of many endpoints. */
public interface Source {
  /** Gives its states after each reading: until it is interrupted, or else for one interval. */
  void follow(Watch watch, Consumer<List<EndpointState>> latest) throws InterruptedException;
}
