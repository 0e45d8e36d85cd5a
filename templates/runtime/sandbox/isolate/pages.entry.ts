// Implements `paginate`. It is loaded on first use.
import { collectPages } from "../../client/api/pagination/paginate.ts";
import { defineBundle } from "./host-bridge.ts";

defineBundle(() => collectPages);
