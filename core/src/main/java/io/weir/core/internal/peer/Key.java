package io.weir.core.internal.peer;

/**
 * A backend, and an address or a name. Its methods are written out so that they need no linking.
 */
record Key(String backend, String text) {
  @Override
  public boolean equals(Object other) {
    return other instanceof Key that && text.equals(that.text) && backend.equals(that.backend);
  }

  @Override
  public int hashCode() {
    return 31 * backend.hashCode() + text.hashCode();
  }
}
