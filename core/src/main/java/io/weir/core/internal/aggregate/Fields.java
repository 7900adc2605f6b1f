package io.weir.core.internal.aggregate;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Finds the handles of fields, for static initialisers. */
public final class Fields {
  private Fields() {}

  /** Returns the handle of a field of the caller's own class. */
  public static VarHandle handle(MethodHandles.Lookup caller, String name) {
    return handle(caller, caller.lookupClass(), name);
  }

  /** Returns the handle of a field that the caller can reach. */
  public static VarHandle handle(MethodHandles.Lookup caller, Class<?> owner, String name) {
    try {
      return caller.unreflectVarHandle(owner.getDeclaredField(name));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }
}
