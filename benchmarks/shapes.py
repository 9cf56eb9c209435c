"""Generated programs of the shapes that are hardest on one pass each, at any size."""

from collections.abc import Iterable, Iterator
from pathlib import Path

_REACH = 997
_OPS_PER_COLLECTIVE = 5
_BLOCKED = "#ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>"
_MMA = "#ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>"
_SHARED = "#ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>"


def hard_cases(folder: Path, scale: float = 1) -> dict[str, tuple[str | Path, ...]]:
    """Writes one program of each shape, and gives the arguments of the command that it is hard on."""
    write_unfused(unfused := folder / "unfused.hlo", round(200_000 * scale))
    write_collectives(collectives := folder / "collectives.hlo", round(50_000 * scale))
    write_long_kernel(kernel := folder / "long.ttgir", round(100_000 * scale))
    return {
        "buffers, unfused": ("run", "buffers", unfused, "--json"),
        "schedule, collectives": ("run", "schedule", collectives, "--json"),
        "task-partition, long": ("run", "task-partition", kernel, "--set", "propagate=true", "--json"),
    }


def write_unfused(path: Path, count: int) -> None:
    """Each instruction is a temporary. Their sizes vary, and one in five is read again a thousand later."""

    def lines() -> Iterator[str]:
        yield "%v0 = f32[1024]{0} parameter(0)"
        for k in range(1, count):
            late = [f"%v{k - _REACH}"] if k > _REACH and not k % 5 else []
            shape, operands = f"f32[{256 * (1 + k % 7)}]{{0}}", ", ".join([f"%v{k - 1}", *late])
            yield f'%v{k} = {shape} custom-call({operands}), custom_call_target="work"'
        yield f"ROOT %out = f32[1]{{0}} slice(%v{count - 1}), slice={{[0:1]}}"

    _write_hlo(path, lines())


def write_collectives(path: Path, count: int) -> None:
    """A chain of work, beside which every weight is gathered by a collective that could start at any time."""
    shard, whole = "f32[128,512]{1,0}", "f32[512,512]{1,0}"

    def lines() -> Iterator[str]:
        layers = count // _OPS_PER_COLLECTIVE
        yield f"%v0 = {whole} parameter(0)"
        for k in range(1, layers + 1):
            groups = f"channel_id={k}, replica_groups={{{{0,1,2,3}}}}, dimensions={{0}}, use_global_device_ids=true"
            yield f"%w{k} = {shard} parameter({k})"
            yield f"%start{k} = ({shard}, {whole}) all-gather-start(%w{k}), {groups}"
            yield f"%done{k} = {whole} all-gather-done(%start{k})"
            yield f"%dot{k} = {whole} dot(%v{k - 1}, %done{k}), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
            yield f"%v{k} = {whole} tanh(%dot{k})"
        yield f"ROOT %out = {whole} negate(%v{layers})"

    _write_hlo(path, lines())


def write_long_kernel(path: Path, count: int) -> None:
    """A matmul's loop, with a long chain of arithmetic on the way to its load and another on the way to its store."""
    pointers, tile = "tensor<64x64x!tt.ptr<f16>, #blocked>", "tensor<64x64xf16, #blocked>"
    staged, total = "!ttg.memdesc<64x64xf16, #shared, #smem>", "tensor<64x64xf32, #mma>"
    offsets, half = "tensor<64x64xi32, #blocked>", count // 2
    lines = [
        *(f"#{name} = {value}" for name, value in (("blocked", _BLOCKED), ("mma", _MMA), ("shared", _SHARED))),
        "#smem = #ttg.shared_memory",
        'module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {',
        f"  tt.func public @long(%p: {pointers}, %o0: {offsets}, %out: tensor<64x64x!tt.ptr<f32>, #mma>, %n: i32) {{",
        "    %c0 = arith.constant 0 : i32",
        "    %c1 = arith.constant 1 : i32",
        f"    %zero = arith.constant dense<0.000000e+00> : {total}",
        *(f"    %o{k + 1} = arith.addi %o{k}, %o0 : {offsets}" for k in range(half)),
        f"    %r0 = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %zero) -> ({total})  : i32 {{",
        f"      %at = tt.addptr %p, %o{half} : {pointers}, {offsets}",
        f"      %tile = tt.load %at : {pointers}",
        f"      %a = ttg.local_alloc %tile : ({tile}) -> {staged}",
        f"      %d = ttng.warp_group_dot %a, %a, %acc : {staged} * {staged} -> {total}",
        f"      scf.yield %d : {total}",
        "    } {tt.warp_specialize}",
        *(f"    %r{k + 1} = arith.addf %r{k}, %zero : {total}" for k in range(half)),
        f"    tt.store %out, %r{half} : tensor<64x64x!tt.ptr<f32>, #mma>",
        "    tt.return\n  }\n}\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8")


def _write_hlo(path: Path, instructions: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as output:
        output.write("HloModule generated, is_scheduled=true, num_partitions=4\n\nENTRY %main () -> () {\n")
        output.writelines(f'  {line}, metadata={{op_name="jit(step)/work"}}\n' for line in instructions)
        output.write("}\n")
