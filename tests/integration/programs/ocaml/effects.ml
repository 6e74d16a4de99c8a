(* Spends time under effect handlers and in other domains, which OCaml has from version 5 on. *)
open Effect.Deep

external thread_milliseconds : unit -> int = "thread_milliseconds" [@@noalloc]
external c_work : unit -> unit = "c_work"
external c_work_noalloc : unit -> unit = "c_work" [@@noalloc]

type _ Effect.t += Pause : unit Effect.t

let[@inline never] repeat step =
  let until = thread_milliseconds () + 150 in
  while thread_milliseconds () < until do ignore (step ()) done;
  0

let[@inline never] count () =
  let sum = ref 0 in
  for i = 1 to 20_000 do sum := !sum lxor i done;
  !sum

let[@inline never] allocate () = List.length (List.init 20_000 string_of_int) + 1
let[@inline never] pause () = Effect.perform Pause; count () + 1

let[@inline never] handle work =
  let effc (type a) (request : a Effect.t) =
    match request with
    | Pause -> Some (fun (rest : (a, _) continuation) -> continue rest ())
    | _ -> None
  in
  try_with work () { effc } + 1

let[@inline never] in_fiber () =
  c_work ();
  c_work_noalloc ();
  repeat pause + repeat allocate

let[@inline never] in_middle () = handle in_fiber + 1
let[@inline never] in_outer () = handle in_middle + 1
let[@inline never] handlers () = handle in_outer + 1
let[@inline never] in_domain () = handlers () + 1

let[@inline never] main () =
  let domains = List.init 2 (fun _ -> Domain.spawn in_domain) in
  let own = handlers () in
  List.fold_left (fun sum domain -> sum + Domain.join domain) own domains

let () = ignore (main ())
