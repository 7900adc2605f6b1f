package io.weir.cli.fleet;

/** What a {@link Watch} reads. One source may give the states of many endpoints. */
public interface Source {
  /** Keeps the slot up to date: until it is interrupted, or else until it covers one interval. */
  void follow(Watch.Slot slot) throws InterruptedException;
}
